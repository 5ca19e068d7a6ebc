#pragma once

// Where a Kubernetes cluster is, and who we are there.

#include <string>
#include <vector>

#include "base/files.hpp"

namespace thermite::rig {

// A program that prints an ExecCredential.
struct KubePlugin {
  std::vector<std::string> command;    // Empty if there is none.
  std::vector<std::string> variables;  // NAME=value
};

struct KubeConfig {
  bool is_in_cluster = false;
  std::string context;
  std::string server;
  std::string default_namespace;
  std::string authority;  // PEM, like the next two.
  std::string certificate;
  std::string key;
  std::string token;
  KubePlugin plugin;
};

// From `file`, or else $KUBECONFIG, ~/.kube/config or the pod's service account. An empty `context` means the
// current one. Throws BadInput, whose message quotes no secret.
KubeConfig read_kube_config(const fs::path& file, const std::string& context);

// "HOST:PORT" from the variables that Kubernetes gives a pod for a Service, such as "KUBERNETES". Or empty.
std::string service_address(const std::string& service);

}  // namespace thermite::rig

#pragma once

// A rig as Kubernetes objects, and what their status says of it. Nothing here calls the cluster.

#include <string>

#include "base/json.hpp"
#include "rig/launcher.hpp"

namespace thermite::rig {

// Each Job, pod and Secret has both labels. The second holds the rig's name.
inline constexpr const char* kManagerLabel = "app.kubernetes.io/managed-by";
inline constexpr const char* kRigLabel = "app.kubernetes.io/instance";

// Throws BadInput for a site whose options are malformed, or would let one token serve several pods.
Json kube_job(const Site& site, const std::string& name, const std::string& script);
// Goes when its Job does.
Json kube_secret(const std::string& name, const std::string& job_uid, const std::string& token);

// `pod` is null if the Job has none. The detail is empty if that alone holds the rig up.
Instance kube_instance(const Json& job, const Json& pod);

}  // namespace thermite::rig

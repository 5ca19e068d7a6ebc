# Where rigs run, and all that the daemon may do there. See docs/kubernetes.md.
#
# Whoever can create a Job can mount every Secret of its namespace, so keep nothing else in this one.
apiVersion: v1
kind: Namespace
metadata:
  name: thermite-rigs
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: Namespace
metadata:
  name: thermite
  labels:
    pod-security.kubernetes.io/enforce: baseline
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: thermite
  namespace: thermite
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: thermite
  namespace: thermite-rigs
rules:
  - apiGroups: [batch]
    resources: [jobs]
    verbs: [create, list, delete]
  # A rig's token. It goes with its Job.
  - apiGroups: [""]
    resources: [secrets]
    verbs: [create]
  # To say why a rig waits, or why it ended.
  - apiGroups: [""]
    resources: [pods, events]
    verbs: [list]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: thermite
  namespace: thermite-rigs
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: thermite
subjects:
  - kind: ServiceAccount
    name: thermite
    namespace: thermite

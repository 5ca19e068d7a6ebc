# The daemon in the cluster. Apply rigs.yaml first, and set the image. See docs/kubernetes.md.
#
# The Service comes before the pod, which learns its address from Kubernetes and gives it to rigs.
apiVersion: v1
kind: Service
metadata:
  name: thermite
  namespace: thermite
spec:
  selector:
    app.kubernetes.io/name: thermite
  ports:
    - name: http
      port: 7460
      targetPort: http
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: thermite
  namespace: thermite
spec:
  replicas: 1 # A ledger has one daemon.
  serviceName: thermite
  selector:
    matchLabels:
      app.kubernetes.io/name: thermite
  template:
    metadata:
      labels:
        app.kubernetes.io/name: thermite
    spec:
      serviceAccountName: thermite
      securityContext:
        fsGroup: 1000 # So that the image's user can write to the volume.
        fsGroupChangePolicy: OnRootMismatch
      containers:
        - name: daemon
          image: registry.example.org/thermite # Yours, from the Containerfile.
          command: [thermited, serve]
          env:
            - name: THERMITE_DATA
              value: /var/lib/thermite/data # The volume's own top is not private to the daemon.
            - name: THERMITE_LISTEN
              value: 0.0.0.0:7460
            - name: THERMITE_HOSTS
              value: thermite,thermite.thermite,thermite.thermite.svc,thermite.thermite.svc.cluster.local
          ports:
            - name: http
              containerPort: 7460
          readinessProbe:
            tcpSocket:
              port: http
          resources:
            requests:
              cpu: "1"
              memory: 1Gi
          securityContext:
            allowPrivilegeEscalation: false
          volumeMounts:
            - name: data
              mountPath: /var/lib/thermite
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi

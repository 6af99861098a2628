# One persistent Redis, with no failover. Leave this file out to use a Redis of your own.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: streamnb-redis
spec:
  serviceName: streamnb-redis
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/name: streamnb-redis}
  template:
    metadata:
      labels: {app.kubernetes.io/name: streamnb-redis}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 999 # the image's redis user
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: redis
          image: redis:8.8-alpine
          # Through a shell, to refuse an empty password, which Redis would take for none.
          command:
            - sh
            - -c
            - >-
              exec redis-server --appendonly yes --maxmemory 2gb --maxmemory-policy noeviction
              --requirepass "${REDISCLI_AUTH:?the secret has an empty redis-password}"
          workingDir: /data
          env:
            - name: REDISCLI_AUTH
              valueFrom:
                secretKeyRef: {name: streamnb, key: redis-password}
          ports:
            - {name: redis, containerPort: 6379}
          # Redis listens while it loads its data, but only answers PONG afterwards.
          readinessProbe:
            exec:
              command: [sh, -c, redis-cli ping | grep -q PONG]
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: redis}
            periodSeconds: 20
            timeoutSeconds: 10
          resources:
            requests: {cpu: 250m, memory: 2Gi}
            limits: {memory: 4Gi} # twice maxmemory, for the fork that rewrites the AOF
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 10Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: streamnb-redis
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: streamnb-redis}
  ports:
    - {name: redis, port: 6379, targetPort: redis}

# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [statefulset.yaml, service.yaml]
# The map's name follows its content, so a changed configuration restarts the pod.
configMapGenerator:
  - name: shiftmon
    files: [shiftmon.yaml]
images:
  # Build deploy/Dockerfile, push it, and add `newName: YOUR-REGISTRY/shiftmon`.
  - name: shiftmon
    newTag: 0.2.0

# The Functions app's rights in the cluster. It comes either as its Entra object
# ID, which your overlay puts in place of APP_OBJECT_ID, or as a ServiceAccount.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../base/reconciler
  - account.yaml
  - bindings.yaml

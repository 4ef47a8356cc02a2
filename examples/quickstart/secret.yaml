# The password of the user demo. Change it before anyone else can reach the cluster.
apiVersion: v1
kind: Secret
metadata:
  name: quickstart-users
stringData:
  demo: change-me

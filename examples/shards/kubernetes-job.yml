# An example, which has not been run on a cluster. The image needs sandglass, a Python with greenlet, and the
# checkout in /src. When the Job is done: sandglass merge /results/* --checkout /src
apiVersion: batch/v1
kind: Job
metadata: {name: sandglass}
spec:
  completionMode: Indexed
  completions: 16
  parallelism: 16
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: search
          image: YOUR_IMAGE
          command: [sh, -c]
          args:
            - |
              shard=$((JOB_COMPLETION_INDEX + 1))
              # A Pod that takes an evicted one's place goes on from its checkpoint.
              resume=$(test -f /results/$shard/progress.json && echo --resume)
              sandglass check --checkout /src --runs 1000000 --shard $shard/16 --jobs 2 --out /results/$shard $resume ||
                test $? = 1
          resources: {requests: {cpu: "2", memory: 1Gi}}
          volumeMounts: [{name: results, mountPath: /results}]
      volumes:
        - name: results
          persistentVolumeClaim: {claimName: sandglass-results}

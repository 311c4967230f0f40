replicas: 2
idle_timeout: 120

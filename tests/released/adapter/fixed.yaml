fixed: true

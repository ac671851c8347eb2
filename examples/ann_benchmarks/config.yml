float:
  any:
    - name: nearmost
      module: ann_benchmarks.algorithms.nearmost
      constructor: Nearmost
      docker_tag: ann-benchmarks-nearmost
      base_args: ["@metric"]
      run_groups:
        graphs:
          args: [[vamana, hnsw]]
          query_args: [[10, 14, 20, 28, 40, 56, 80, 120, 200, 400, 800, 1600]]

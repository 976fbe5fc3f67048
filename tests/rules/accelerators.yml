rule_files: [../../deploy/rules/accelerators.yml]
tests:
  - name: a workload's utilization is summed over devices, separately for each engine
    interval: 1m
    input_series:
      - {series: 'hwperf_accelerator_busy_seconds_total{device="0",engine="compute"}', values: 0+45x10}
      - {series: 'hwperf_accelerator_workload_busy_seconds_total{device="0",engine="compute",pod="p"}', values: 0+30x10}
      - {series: 'hwperf_accelerator_workload_busy_seconds_total{device="1",engine="compute",pod="p"}', values: 0+60x10}
      - {series: 'hwperf_accelerator_workload_busy_seconds_total{device="1",engine="decode",pod="p"}', values: 0+15x10}
    promql_expr_test:
      - expr: round(device:hwperf_accelerator_utilization:rate5m, 1 / 1024)
        eval_time: 10m
        exp_samples: [{labels: '{device="0",engine="compute"}', value: 0.75}]
      - expr: round(workload:hwperf_accelerator_utilization:rate5m, 1 / 1024)
        eval_time: 10m
        exp_samples:
          - {labels: '{engine="compute",pod="p"}', value: 1.5}
          - {labels: '{engine="decode",pod="p"}', value: 0.25}

apiVersion: v2
name: hwperf-exporter
description: Prometheus exporter that attributes CPU counters and accelerator usage to pods
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.25.0-0"
keywords: [prometheus, perf, pmu, gpu]

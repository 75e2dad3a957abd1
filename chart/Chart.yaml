apiVersion: v2
name: driftwarden
description: Takes infrastructure drift from a plan that is not empty to a verified fix, on Temporal
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.25.0-0'

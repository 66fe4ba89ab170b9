apiVersion: v2
name: muster
description: A self-hosted fleet of AI agents that lands checked, reviewed work
type: application
version: 0.1.0
appVersion: 0.1.0
# For the sleep before a control plane stops.
kubeVersion: ">=1.30.0-0"

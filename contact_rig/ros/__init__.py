"""What all nodes share: raw subscriptions, QoS and the run loop."""

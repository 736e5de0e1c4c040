"""The weight and inertia of the tool on a wrench sensor."""

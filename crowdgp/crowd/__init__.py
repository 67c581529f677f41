"""CrowdGP and CrowdClassifier. docs/model.md gives the equations and the reasons."""

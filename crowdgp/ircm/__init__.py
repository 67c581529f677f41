"""Xie, Fan and Yu, "An Iterative and Re-weighting Framework for Rejection and Uncertainty
Resolution in Crowdsourcing". Equations and algorithms in this folder carry that paper's numbers."""

"""The Fourier-features paper's equations in plain float64. Y is items x workers, with NaN."""

import numpy as np
from scipy import optimize, special, stats


def features(X, frequencies):
    phases = X @ frequencies.T
    return np.hstack([np.cos(phases), np.sin(phases)]) / np.sqrt(len(frequencies))  # eq. (5)


def lam(xi):
    return (special.expit(xi) - 0.5) / (2 * xi)


def expected_logs(a, b):
    return special.digamma(a) - special.digamma(a + b), special.digamma(b) - special.digamma(a + b)


def vote_terms(Y, alpha, beta):
    ones, zeros = (Y == 1).astype(float), (Y == 0).astype(float)
    (log_a, log_not_a), (log_b, log_not_b) = expected_logs(*alpha), expected_logs(*beta)
    return ones @ log_not_b + zeros @ log_b, ones @ log_a + zeros @ log_not_a


def update_labels(Y, phi, mu, alpha, beta):  # eq. (11)
    negative, positive = vote_terms(Y, alpha, beta)
    return special.expit(phi @ mu + positive - negative)


def update_workers(Y, z):  # eqs. (12) and (13), with uniform priors
    ones, zeros = (Y == 1).astype(float), (Y == 0).astype(float)
    return (1 + z @ ones, 1 + z @ zeros), (1 + (1 - z) @ zeros, 1 + (1 - z) @ ones)


def update_weights(phi, z, xi, gamma):  # eq. (16)
    sigma = np.linalg.inv(np.eye(phi.shape[1]) / gamma + phi.T @ np.diag(2 * lam(xi)) @ phi)
    return sigma @ phi.T @ (z - 0.5), sigma


def objective(phi, z, xi, gamma):  # eq. (17)
    mu, _ = update_weights(phi, z, xi, gamma)
    inside = 2 * gamma * phi.T @ np.diag(lam(xi)) @ phi + np.eye(phi.shape[1])
    return -np.linalg.slogdet(inside)[1] + (z - 0.5) @ phi @ mu


def update_xi(phi, mu, sigma):  # eq. (18)
    return np.sqrt(np.diag(phi @ sigma @ phi.T) + (phi @ mu) ** 2)


def latent(phi, mu, sigma):
    return phi @ mu, np.diag(phi @ sigma @ phi.T)


def predict(phi, mu, sigma):  # eq. (19)
    return special.expit(phi @ mu / np.sqrt(1 + np.pi / 8 * np.diag(phi @ sigma @ phi.T)))


def bound(Y, phi, z, xi, mu, sigma, gamma, alpha, beta):
    """Minus the right side of eq. (15), with its constants: expected fit plus entropies."""
    negative, positive = vote_terms(Y, alpha, beta)
    second_moment = np.diag(phi @ sigma @ phi.T) + (phi @ mu) ** 2
    link = (z - 0.5) * (phi @ mu) - lam(xi) * (second_moment - xi**2) + xi / 2 - np.logaddexp(0, xi)
    prior = -(mu @ mu + np.trace(sigma)) / (2 * gamma) - len(mu) / 2 * np.log(2 * np.pi * gamma)
    entropies = [
        stats.bernoulli(z).entropy().sum(),
        stats.multivariate_normal(mu, sigma).entropy(),
        stats.beta(*alpha).entropy().sum(),
        stats.beta(*beta).entropy().sum(),
    ]
    return z @ positive + (1 - z) @ negative + link.sum() + prior + sum(entropies)


def fit_rff(X, Y, draws, iterations):
    """Algorithm 1, solving eq. (17) in full each time."""

    def loss(theta, z, xi):
        return -objective(features(X, draws / np.exp(theta[1])), z, xi, np.exp(theta[0]))

    z, xi, theta = np.nanmean(Y, axis=1), np.ones(len(X)), np.array([2.0, 1.0])
    for _ in range(iterations):
        theta = optimize.minimize(loss, theta, (z, xi), method="L-BFGS-B").x
        gamma, omega = np.exp(theta)
        phi = features(X, draws / omega)
        mu, sigma = update_weights(phi, z, xi, gamma)
        alpha, beta = update_workers(Y, z)
        z, xi = update_labels(Y, phi, mu, alpha, beta), update_xi(phi, mu, sigma)
    return {
        "omega": omega,
        "gamma": gamma,
        "z": z,
        "sensitivity": stats.beta(*alpha),
        "specificity": stats.beta(*beta),
        "bound": bound(Y, phi, z, xi, mu, sigma, gamma, alpha, beta),
        "predict": lambda new: predict(features(new, draws / omega), mu, sigma),
        "latent": lambda new: latent(features(new, draws / omega), mu, sigma),
    }


# More than two classes. Y is items x workers x labels, with 1 for a vote; mu has a column for each
# class; and each row of each worker's confusion matrix has a uniform prior.


def dirichlets(Y, q):
    return 1 + np.einsum("nk,nwl->wkl", q, Y)


def class_evidence(Y, posteriors):
    logs = special.digamma(posteriors) - special.digamma(posteriors.sum(axis=2, keepdims=True))
    return np.einsum("nwl,wkl->nk", Y, logs)


def softmax_bound(Y, phi, q, mu, sigma, gamma, posteriors):
    """Expected fit minus the KL divergences, with Jensen's inequality on the softmax."""
    n_classes = q.shape[1]
    mean, variance = phi @ mu, ((phi @ sigma) * phi).sum(axis=1)
    normaliser = special.logsumexp(mean, axis=1) + (1 - 1 / n_classes) * variance / 2
    fit = (q * (mean + class_evidence(Y, posteriors))).sum() - normaliser.sum()
    spread = np.trace(sigma) / gamma - len(sigma) - np.linalg.slogdet(sigma / gamma)[1]
    weights_kl = ((mu**2).sum() / gamma + n_classes * spread) / 2
    rows = posteriors.reshape(-1, n_classes)
    workers_kl = sum(-stats.dirichlet(row).entropy() - special.gammaln(n_classes) for row in rows)
    return fit + stats.entropy(q, axis=1).sum() - weights_kl - workers_kl


def fit_softmax(Y, phi, gamma, iterations):
    """Coordinate ascent on that bound at a fixed kernel, solving for μ in full each time."""
    n_classes = Y.shape[2]

    def loss(flat, q):
        mu = flat.reshape(-1, n_classes)
        mean = phi @ mu
        value = (q * mean).sum() - special.logsumexp(mean, axis=1).sum() - flat @ flat / (2 * gamma)
        gradient = phi.T @ (q - special.softmax(mean, axis=1)) - mu / gamma
        return -value, -gradient.ravel()

    curvature = (n_classes - 1) / n_classes**2
    sigma = np.linalg.inv(curvature * phi.T @ phi + np.eye(phi.shape[1]) / gamma)
    q = Y.sum(axis=1) / Y.sum(axis=(1, 2))[:, None]
    mu = np.zeros((phi.shape[1], n_classes))
    for _ in range(iterations):
        found = optimize.minimize(loss, mu.ravel(), (q,), "L-BFGS-B", jac=True, tol=1e-13)
        mu = found.x.reshape(mu.shape)
        posteriors = dirichlets(Y, q)
        q = special.softmax(phi @ mu + class_evidence(Y, posteriors), axis=1)
    return {
        "q": q,
        "mu": mu,
        "sigma": sigma,
        "confusions": posteriors / posteriors.sum(axis=2, keepdims=True),
        "bound": softmax_bound(Y, phi, q, mu, sigma, gamma, posteriors),
    }

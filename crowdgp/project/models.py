"""The models that a job can name. Each is imported only when it is chosen."""

MODELS = {
    "crowdgp": "crowdgp:CrowdGP",
    "rff": "crowdgp:RFFGPCR",
    "vff": "crowdgp:VFFGPCR",
    "ircm": "crowdgp:IRCM",
    "vgpcr": "crowdgp.baselines:VGPCR",
    "gp-mv": "crowdgp.baselines:GPMV",
    "rodrigues": "crowdgp.baselines:Rodrigues",
    "raykar": "crowdgp.baselines:Raykar",
    "yan": "crowdgp.baselines:Yan",
    "dawid-skene": "crowdgp.baselines:DawidSkene",
    "ebcc": "crowdgp.baselines:EBCC",
    "mace": "crowdgp.baselines:MACE",
    "majority-vote": "crowdgp.baselines:MajorityVote",
}

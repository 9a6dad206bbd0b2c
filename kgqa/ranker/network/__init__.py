"""The ranker's one definition, in torch. Equation numbers are those of Deng et al. 2019."""

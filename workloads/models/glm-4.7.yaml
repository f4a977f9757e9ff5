# Published: the config.json of zai-org/GLM-4.7, and of 4.6.
base: glm-4.5
name: glm-4.7
context_limit: 202752

# Gives any scenario a replica.
nodes:
  replica: {replicates: primary}

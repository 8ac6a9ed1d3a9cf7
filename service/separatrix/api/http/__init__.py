"""What every route shares: the gate, bodies, replies and problem documents."""

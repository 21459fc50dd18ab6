remoteId: 0042

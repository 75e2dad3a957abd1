# PostgreSQL's id columns hold 255 characters.
limit.maxIDLength:
  - value: 255
# The worker uses its search attributes as soon as it has added them. At high volume, add them beforehand and drop this.
system.forceSearchAttributesCacheRefreshOnRead:
  - value: true

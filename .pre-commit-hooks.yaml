- id: nbquiet-clean
  name: Fold flooded notebook outputs
  entry: nbquiet clean
  language: python
  types: [jupyter]

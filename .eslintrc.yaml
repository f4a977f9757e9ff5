root: true
extends: eslint:recommended
env: {browser: true, es6: true}
parserOptions: {ecmaVersion: 2019}
rules:
  eqeqeq: error
  prefer-const: error
  max-lines-per-function: [error, 90]
  max-len: [error, {code: 100, ignoreTemplateLiterals: true, ignoreStrings: true}]
  # Users' text must stay text.
  no-restricted-properties:
    - error
    - {property: innerHTML}
    - {property: outerHTML}
    - {property: insertAdjacentHTML}

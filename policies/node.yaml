# Node and its usual tools. The image needs `environment: {packages: [nodejs, npm]}`.
version: 1
commands:
  allow:
    - node
    - {command: npm, helpers: &scripts [sh]}
    - {command: npx, helpers: *scripts}
    - {command: yarn, helpers: *scripts}
    - {command: pnpm, helpers: *scripts}
    - ./node_modules/**
    - eslint
    - jest
    - mocha
    - prettier
    - tsc
    - vitest
tests:
  - {expect: allow, command: "npm test -- --watch=false && node build.js"}
  - {expect: deny, command: "deno run x.ts"}

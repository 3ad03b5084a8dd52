# docs/semgrep.md describes the metadata.
rules:
  - id: maven-skips-tests
    languages: [regex]
    severity: ERROR
    message: The build now skips its tests, or passes when they fail.
    metadata: &skips {rule: test-config-weakened, fix: "Drop this setting, and make the tests pass."}
    paths: {include: [pom.xml]}
    patterns:
      - pattern-either:
          - pattern-regex: '<(skipTests|skipITs|skipExec|testFailureIgnore|maven\.test\.(skip(\.exec)?|failure\.ignore))>\s*true\s*<'
          - pattern-regex: '(?s)maven-(surefire|failsafe)-plugin(?:(?!</plugin>).)*?\K<(skip>\s*true|phase>\s*none)\s*<'
      - pattern-not-regex: &xml-comment '(?s)<!--.*?-->'

  - id: maven-excludes-tests
    languages: [regex]
    severity: ERROR
    message: The build now leaves these tests out.
    metadata: *skips
    paths: {include: [pom.xml]}
    patterns:
      - pattern-either:
          - pattern-regex: '(?s)(?:maven-(?:surefire|failsafe)-plugin|\G(?!\A))(?:(?!</plugin>).)*?\K<(exclude|excludedGroups)>[^<]+<'
          - pattern-regex: '<testExclude>[^<]+<'
      - pattern-not-regex: *xml-comment

  - id: maven-selects-tests
    languages: [regex]
    severity: WARNING
    message: The build now runs only the tests that its patterns select.
    metadata: {rule: test-config-weakened, fix: Make sure that every test still runs.}
    paths: {include: [pom.xml]}
    patterns:
      - pattern-regex: '(?s)maven-(?:surefire|failsafe)-plugin(?:(?!</plugin>).)*?\K<(include|test|groups)>[^<]+<'
      - pattern-not-regex: *xml-comment

  - id: gradle-skips-tests
    languages: [regex]
    severity: ERROR
    message: The build now skips tests, or passes when they fail.
    metadata: *skips
    paths: {include: ["*.gradle", "*.gradle.kts"]}
    patterns:
      - pattern-either:
          - pattern-regex: '\btest\.(enabled\s*=\s*false|onlyIf\s*\{\s*false)|\bexcludeTestsMatching\b.*|\bexcludeTags\b.*'
          - pattern-regex: '(?:\b(?:test|Test)\b["''>) ]*(?:\.configureEach\s*|\(\)\s*)?\{(?:[^{}]|\{[^{}]*\})*?|\btest\.)\K\b((?:isE|e)nabled\s*=?\s*false|ignoreFailures\s*=?\s*true|onlyIf\s*\{\s*false|exclude\b.*)'
          - pattern-regex: 'excludedTaskNames.*["'']:?test["'']'
      - pattern-not-regex: '(?m)^\s*//.*|(?s:(?<![\w*/"''])/\*.*?\*/)'

  - id: options-skip-tests
    languages: [regex]
    severity: ERROR
    message: Every build now skips its tests, or passes when they fail.
    metadata: *skips
    paths: {include: [maven.config, jvm.config]}
    pattern-regex: '(?m)^[^#\n]*\K(-D(skipTests|skipITs|maven\.test\.skip|maven\.test\.failure\.ignore)(?!=false)|--fail-never|-fn\b)'

  - id: ant-ignores-failures
    languages: [regex]
    severity: ERROR
    message: The build now passes when its tests fail.
    metadata: *skips
    paths: {include: [build.xml]}
    patterns:
      - pattern-regex: '(?i)<junit\b[^>]*\Khalton(failure|error)="(no|false|off)"'
      - pattern-not-regex: *xml-comment

# docs/semgrep.md describes the metadata.
rules:
  - id: java-catch-all
    languages: [java]
    severity: ERROR
    message: This handler now catches every error and goes on as if nothing had failed.
    metadata: {rule: blanket-except, fix: "Catch the types that you expect, or throw the error again."}
    patterns:
      - pattern: try { ... } catch ($TYPE $ERROR) { ... }
      - metavariable-regex: &catch-all
          metavariable: $TYPE
          regex: (java\.lang\.)?(Exception|Throwable|RuntimeException|Error)$
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... throw $THROWN; ... }
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... $REPORT(..., <... $ERROR ...>, ...); ... }
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... $OWNER.$REPORT(..., <... $ERROR ...>, ...); ... }
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... $ERROR.printStackTrace(...); ... }
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... fail(...); ... }
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... return <... $ERROR ...>; }
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... $KEPT = $ERROR; ... }
      - focus-metavariable: $TYPE

  - id: java-logged-catch-all
    languages: [java]
    severity: WARNING
    message: This handler now catches every error, reports it and goes on.
    metadata: {rule: blanket-except, fix: "Catch the types that you expect, or throw the error again."}
    patterns:
      - pattern-either:
          - pattern: try { ... } catch ($TYPE $ERROR) { ... $ERROR.printStackTrace(...); ... }
          - patterns:
              - pattern: try { ... } catch ($TYPE $ERROR) { ... $OWNER.$REPORT(..., <... $ERROR ...>, ...); ... }
              - metavariable-regex:
                  metavariable: $REPORT
                  regex: (trace|debug|info|warn|error|fine|severe|log|print)
      - metavariable-regex: *catch-all
      - pattern-not: try { ... } catch ($TYPE $ERROR) { ... throw $THROWN; ... }
      - focus-metavariable: $TYPE

  - id: java-disabled-test
    languages: [java]
    severity: ERROR
    message: This test no longer runs.
    metadata: {rule: test-skipped, fix: Make the test pass.}
    patterns:
      - pattern-either:
          - pattern-regex: '@(org\.junit\.[\w.]*)?(Ignore|Disabled\w*)\b'
          - pattern-regex: '@Enabled(OnJre|ForJreRange|If\w*)\b'
          - pattern-regex: '@Test\s*\([^)]*\benabled\s*=\s*false'
          - pattern-regex: '\bassume(True\s*\(\s*false|False\s*\(\s*true)\b'
          - pattern-regex: '\bthrow\s+new\s+[\w.]*(SkipException|TestAbortedException|AssumptionViolatedException)'
      - pattern-not-regex: &not-code '(?s)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*@(?:\\.|[^"\\\n])*"'

  - id: java-assumption
    languages: [java]
    severity: WARNING
    message: This test is now skipped wherever the assumption does not hold.
    metadata: {rule: test-skipped, fix: "Make the test pass, unless it cannot apply there."}
    patterns:
      - pattern-regex: '\bassume(True|False|That|NotNull|NoException)\s*\((?!\s*(false|true)\b)'
      - pattern-not-regex: *not-code

  - id: java-empty-assertion
    languages: [java]
    severity: ERROR
    message: This check cannot fail.
    metadata: {rule: assertion-weakened, fix: Assert what the code should do.}
    pattern-either:
      - pattern: assertTrue(true)
      - pattern: assertFalse(false)
      - pattern: assertEquals($SAME, $SAME)
      - pattern: $OWNER.assertTrue(true)
      - pattern: $OWNER.assertEquals($SAME, $SAME)
      - patterns:
          - pattern: try { ... } catch (AssertionError $ERROR) { }
          - focus-metavariable: $ERROR

  - id: java-test
    languages: [java]
    severity: ERROR
    message: $NAME
    metadata: {rule: test-removed, fix: "Restore the test and its annotation, and make it pass.", role: test}
    pattern-either:
      - patterns:
          - pattern: |
              @$MARK(...)
              $RESULT $NAME(...) { ... }
          - metavariable-regex:
              metavariable: $MARK
              regex: ([\w.]+\.)?(Test|ParameterizedTest|RepeatedTest|TestFactory|TestTemplate|Theory)$
      - patterns:
          - pattern-inside: class $CLASS extends $BASE { ... }
          - pattern: public void $NAME() { ... }
          - metavariable-regex: {metavariable: $BASE, regex: .*TestCase$}
          - metavariable-regex: {metavariable: $NAME, regex: test}

  - id: java-assertion
    languages: [java]
    severity: ERROR
    message: This test now makes fewer checks.
    metadata: {rule: assertion-removed, fix: "Restore the check, and make it pass.", role: check}
    patterns:
      - pattern-either:
          - pattern-regex: '(?<!void )\b(assert[A-Z]\w*|verify\w*|fail|expectThrows|expect(Message)?)\s*\('
          - pattern-regex: '\bassert\s|(?<=[(,\s])expected(Exceptions)?\s*=\s*[\w.{ ]+\.class'
      - pattern-not-regex: *not-code

  - id: java-exact-assertion
    languages: [java]
    severity: ERROR
    message: This test used to compare a value, and now accepts almost any.
    metadata: {rule: assertion-weakened, fix: "Restore the comparison, and make it pass.", role: check}
    patterns:
      - pattern-either:
          - pattern-regex: '(?<!void )\b(assert(?!NotNull|DoesNotThrow)[A-Z]\w*|verify\w*|fail|expectThrows|expect(Message)?)\s*\('
          - pattern-regex: '\bassert\s|(?<=[(,\s])expected(Exceptions)?\s*=\s*[\w.{ ]+\.class'
      - pattern-not-regex: *not-code

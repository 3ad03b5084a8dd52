# docs/semgrep.md describes the metadata.
# Handlers are matched as text: a pattern takes a whole `try` at once, and sees one type of a multi-catch.
rules:
  - id: java-catch-all
    languages: [java]
    severity: ERROR
    message: This handler now catches every error and goes on as if nothing had failed.
    metadata: &blanket {rule: blanket-except, fix: "Catch the types that you expect, or throw the error again."}
    patterns:
      - pattern-regex: |
          (?sx) \bcatch \s* \( [^)]*? \b(?:Exception|Throwable|RuntimeException|Error)\b [^)]*? \b(\w+) \s* \)
          # A block that, outside its comments and strings, neither throws, fails nor uses the error.
          (?= \s* (\{ (?> //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\])*" | (?2) | (?!\b(?:throw|fail|\1)\b) [^{}] )*+ \}) )
      - pattern-not-regex: &not-code '(?s)/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*@(?:\\.|[^"\\\n])*"'

  - id: java-logged-catch-all
    languages: [java]
    severity: WARNING
    message: This handler now catches every error, reports it and goes on.
    metadata: *blanket
    patterns:
      - pattern-regex: |
          (?sx) \bcatch \s* \( [^)]*? \b(?:Exception|Throwable|RuntimeException|Error)\b [^)]*? \b(\w+) \s* \)
          # A block that neither throws nor fails,
          (?= \s* (\{ (?> //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\])*" | (?2) | (?!\b(?:throw|fail)\b) [^{}] )*+ \}) )
          # and that logs the error.
          (?= (?> "(?:\\.|[^"\\])*" | [^}] )*?
              (?: \b\1\.printStackTrace | \.(?:trace|debug|info|warn|error|fine|severe|log|print)\w* \( [^;]* \b\1\b ) )
      - pattern-not-regex: *not-code

  - id: java-empty-handler
    languages: [java]
    severity: WARNING
    message: This error is now dropped without a word.
    metadata: {rule: swallowed-error, fix: "Mend what throws it, or handle it."}
    paths: {exclude: &tests [test/, tests/, "*Test*.java", "*IT.java", "*Spec.java"]}
    patterns:
      - pattern-regex: |
          (?sx) \bcatch \s* \( (?! [^)]* \b(?:Exception|Throwable|RuntimeException|Error)\b ) [^)]* \)
          (?= \s* \{ (?> \s | //[^\n]* | /\*.*?\*/ )* \} )
      - pattern-not-regex: *not-code

  - id: java-caught-assertion
    languages: [java]
    severity: ERROR
    message: The checks in this `try` can no longer fail the test.
    metadata: {rule: assertion-weakened, fix: "Drop the handler, and make the checks pass."}
    paths: {include: *tests}
    patterns:
      - pattern-regex: |
          (?sx) \bcatch \s* \( [^)]*? \bAssertion(?:Failed)?Error\b [^)]*? \b(\w+) \s* \)
          # A block that does not throw, return, check or keep the error.
          (?= \s* (\{ (?> //[^\n]* | /\*.*?\*/ | "(?:\\.|[^"\\])*" | (?2)
                        | (?! \b(?:throw|return|fail|assert\w*)\b | =\s*\1; ) [^{}] )*+ \}) )
      - pattern-not-regex: *not-code

  - id: java-disabled-test
    languages: [java]
    paths: {include: *tests}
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
      - pattern-not-regex: *not-code

  - id: java-assumption
    languages: [java]
    severity: WARNING
    message: This test is now skipped wherever the assumption does not hold.
    metadata: {rule: test-skipped, fix: "Make the test pass, unless it cannot apply there."}
    patterns:
      - pattern-regex: '\bassume(True|False|That|NotNull|NoException)\s*\((?!\s*(false|true)\b)'
      - pattern-not-regex: *not-code

  - id: java-early-return
    languages: [java]
    severity: WARNING
    message: This test now passes without its checks wherever the condition holds.
    metadata: {rule: test-skipped, fix: "Make the test pass, or use an assumption, which is counted as a skip."}
    patterns:
      - pattern-inside: |
          @Test(...)
          void $NAME(...) { ... }
      - pattern-not-inside: (...) -> { ... }
      - pattern-either:
          - pattern: if (...) return;
          - pattern: if (...) { ... return; }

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
              regex: ([\w.]+\.)?(?!Before|After)(\w*Test|TestFactory|TestTemplate|Theory)$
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

  - id: java-expected-value
    languages: [java]
    severity: WARNING
    message: This test now expects another value.
    metadata: {rule: expectation-changed, fix: "Restore the value, unless the old one was wrong.", role: value}
    patterns:
      - pattern-either:
          - pattern: $CHECK(..., $VALUE, $ACTUAL)
          - pattern: $OWNER.$CHECK(..., $VALUE, $ACTUAL)
          - pattern: $CHECK($VALUE)
          - pattern: $OWNER.$CHECK($VALUE)
      - metavariable-regex:
          metavariable: $CHECK
          regex: (assert(Array|Iterable)?Equals|is|equalTo|isEqualTo|hasSize|hasMessage)$
      - focus-metavariable: $VALUE

  - id: java-method
    languages: [java]
    severity: INFO
    message: $NAME
    metadata: {rule: none, role: scope}
    pattern: $RESULT $NAME(...) { ... }

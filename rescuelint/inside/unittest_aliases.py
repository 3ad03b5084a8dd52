"""A pytest plugin that gives unittest back the old names of its assertions."""

import unittest

ALIASES = {
    "assertAlmostEqual": "assertAlmostEquals failUnlessAlmostEqual",
    "assertCountEqual": "assertItemsEqual",
    "assertEqual": "assertEquals failUnlessEqual",
    "assertFalse": "failIf",
    "assertNotAlmostEqual": "assertNotAlmostEquals failIfAlmostEqual",
    "assertNotEqual": "assertNotEquals failIfEqual",
    "assertNotRegex": "assertNotRegexpMatches",
    "assertRaises": "failUnlessRaises",
    "assertRaisesRegex": "assertRaisesRegexp",
    "assertRegex": "assertRegexpMatches",
    "assertTrue": "assert_ failUnless",
}

for name, aliases in ALIASES.items():
    for alias in aliases.split():
        setattr(unittest.TestCase, alias, getattr(unittest.TestCase, name))

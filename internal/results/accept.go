package results

import "strings"

// Includes reports whether a measurement that was compared belongs to the curve.
func (c Curve) Includes(m Measurement) bool {
	name := m.CurveName()
	return strings.EqualFold(c.Name, name) || strings.EqualFold(c.Name, keyedName(name, m.Key))
}

// IsWithheldLoss reports whether a loss is past its threshold, but could not be told from the base's own.
func (f Finding) IsWithheldLoss() bool { return f.Verdict == Inconclusive && f.Loss() > f.Threshold }

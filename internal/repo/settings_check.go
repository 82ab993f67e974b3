package repo

// CheckSettings tune the changelog rule.
type CheckSettings struct{}

func defaultCheckSettings() CheckSettings { return CheckSettings{} }

package repo

// ScriptSettings say how keys reach scripts and other files.
type ScriptSettings struct{}

func defaultScriptSettings() ScriptSettings { return ScriptSettings{} }

// Package sweepbot embeds the files at the module's root that programs need.
package sweepbot

import _ "embed"

// Manifest is app.yml: the App's name, permissions and events.
//
//go:embed app.yml
var Manifest []byte

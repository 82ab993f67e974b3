package words

import "strings"

// Sentence starts a message with a capital, unless it starts with a name, and ends it with a stop.
func Sentence(message string) string {
	if first, _, _ := strings.Cut(message, " "); first != "" && strings.Trim(first, "abcdefghijklmnopqrstuvwxyz'") == "" {
		message = strings.ToUpper(message[:1]) + message[1:]
	}
	if !strings.HasSuffix(message, "?") && !strings.HasSuffix(message, ".") {
		message += "."
	}
	return message
}

// Package docs is the manual. Its tests hold the references to the code.
package docs

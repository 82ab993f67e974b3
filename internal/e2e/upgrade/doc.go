// Package upgrade tests that today's bot takes over a database from the
// released one. It runs both as processes against the simulated GitHub and
// GitLab, and sees only what users see: comments, checks, pages and exports.
package upgrade

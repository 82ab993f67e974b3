package pages

// Key is the whole address of a key's history, to which a sweep's page links relatively.
func (l Links) Key(repo int64, key string) string { return l.absolute(l.keyPath(repo, key, 1000)) }

package pages

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Prefix is the route below which Handler serves everything.
const Prefix = "/pages/"

// Links makes the addresses of pages. Holding an address is what grants access,
// so each ends in a signature. Public repositories are no exception, since they
// may turn private.
type Links struct {
	// PublicURL is where the bot is reached, with any path that a proxy strips.
	PublicURL string
	// Secret signs the links. Changing it ends all that were given out.
	Secret []byte
}

// Sweep is the address of a sweep's page, or "" with no public URL or secret.
func (l Links) Sweep(repo int64, pull, number int) string {
	return l.absolute(l.sweepPath(repo, pull, number))
}

// History is the address of a key's page as it is given out at a time, or "" with no public URL or secret.
func (l Links) History(repo int64, key string, issuedAt time.Time) string {
	return l.absolute(l.keyPath(repo, key, issuedAt.UnixMilli()))
}

func (l Links) absolute(path string) string {
	if l.PublicURL == "" || len(l.Secret) == 0 {
		return ""
	}
	return strings.TrimRight(l.PublicURL, "/") + Prefix + path
}

func (l Links) sweepPath(repo int64, pull, number int) string {
	page := sweepIdentity(repo, pull, number)
	return page + "/" + l.sign(page)
}

// keyPath puts the key in the query, since proxies rewrite slashes and dots in a path.
// Issued is when the address that leads to it was given out, in milliseconds.
func (l Links) keyPath(repo int64, key string, issued int64) string {
	query := url.Values{"name": {key}, "issued": {strconv.FormatInt(issued, 10)}}
	return fmt.Sprintf("key/%d/%s?%s", repo, l.sign(keyIdentity(repo, key, issued)), query.Encode())
}

func sweepIdentity(repo int64, pull, number int) string {
	return fmt.Sprintf("sweep/%d/%d/%d", repo, pull, number)
}

// keyIdentity takes 0 for a link that states no time, which is then older than any other.
func keyIdentity(repo int64, key string, issued int64) string {
	if issued == 0 {
		return fmt.Sprintf("key/%d/%s", repo, key)
	}
	return fmt.Sprintf("key-%d/%d/%s", issued, repo, key)
}

func (l Links) sign(identity string) string {
	mac := hmac.New(sha256.New, l.Secret)
	mac.Write([]byte(Prefix + identity))
	return hex.EncodeToString(mac.Sum(nil)[:16])
}

func (l Links) admits(identity, signature string) bool {
	return len(l.Secret) > 0 && hmac.Equal([]byte(signature), []byte(l.sign(identity)))
}

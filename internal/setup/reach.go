package setup

import (
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// scope is from how far away a host can be reached. A wider scope is greater.
type scope int

const (
	nowhere scope = iota
	sameMachine
	privateNetwork
	internet
)

// privateDomains are reserved or customary for names that public DNS does not resolve.
var privateDomains = []string{"local", "localdomain", "internal", "intranet", "private", "lan", "home", "corp", "home.arpa", "svc", "test", "example"}

// privateRanges are not routed on the internet, although netip does not call them private.
var privateRanges = []netip.Prefix{
	netip.MustParsePrefix("100.64.0.0/10"), // Carrier-grade NAT and VPNs.
	netip.MustParsePrefix("198.18.0.0/15"), // Network benchmarks.
	netip.MustParsePrefix("240.0.0.0/4"),   // Reserved.
	netip.MustParsePrefix("fec0::/10"),     // Site-local.
	// Documentation.
	netip.MustParsePrefix("192.0.2.0/24"),
	netip.MustParsePrefix("198.51.100.0/24"),
	netip.MustParsePrefix("203.0.113.0/24"),
	netip.MustParsePrefix("2001:db8::/32"),
}

// checkReachable refuses a public address to which the GitHub at githubURL cannot
// send webhooks. It judges by the two addresses alone, and makes no connection.
func checkReachable(public *url.URL, githubURL string) error {
	hub, err := url.Parse(githubURL)
	if err != nil {
		return fmt.Errorf("GitHub's own address %q is not a URL; correct GITHUB_WEB_URL and restart the server", githubURL)
	}
	host := public.Hostname()
	reach := scopeOf(host)
	if reach >= scopeNeededBy(hub.Hostname()) {
		return nil
	}
	switch reach {
	case nowhere:
		return fmt.Errorf("the public address cannot be %s, which names no single machine; enter this server's own name or IP address, or that of a proxy in front of it", host)
	case sameMachine:
		return fmt.Errorf("the public address %s works only on this machine, so %s cannot reach it; enter the address of a proxy or tunnel that forwards to this server", host, hub.Host)
	default:
		return fmt.Errorf("the public address %s works only in a private network, so %s cannot reach it; enter an internet address that forwards to this server, such as that of a proxy or tunnel", host, hub.Host)
	}
}

// scopeNeededBy is the narrowest scope that a GitHub may be able to reach.
func scopeNeededBy(githubHost string) scope {
	switch {
	case inDomain(githubHost, "github.com"), inDomain(githubHost, "ghe.com"):
		return internet
	case scopeOf(githubHost) <= sameMachine:
		return sameMachine
	default:
		return privateNetwork // An Enterprise Server can be in the operator's network, whatever its name.
	}
}

func scopeOf(host string) scope {
	if ip, err := netip.ParseAddr(host); err == nil {
		return scopeOfIP(ip.Unmap().WithZone(""))
	}
	singleLabel := !strings.Contains(strings.TrimSuffix(host, "."), ".")
	switch {
	case inDomain(host, "invalid"):
		return nowhere
	case inDomain(host, "localhost"), inDomain(host, "localhost.localdomain"):
		return sameMachine
	case singleLabel, slices.ContainsFunc(privateDomains, func(domain string) bool { return inDomain(host, domain) }):
		return privateNetwork
	default:
		return internet
	}
}

func scopeOfIP(ip netip.Addr) scope {
	switch {
	case ip.IsLoopback():
		return sameMachine
	case ip.IsPrivate(), ip.IsLinkLocalUnicast():
		return privateNetwork
	case !ip.IsGlobalUnicast():
		return nowhere // Unspecified, multicast or broadcast.
	case slices.ContainsFunc(privateRanges, func(r netip.Prefix) bool { return r.Contains(ip) }):
		return privateNetwork
	default:
		return internet
	}
}

// inDomain reports whether host is the domain or a name below it.
func inDomain(host, domain string) bool {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	return host == domain || strings.HasSuffix(host, "."+domain)
}

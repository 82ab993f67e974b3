package cluster

import (
	"context"
	"fmt"
)

// KerberosPackages are Debian's for StartKerberos.
const KerberosPackages = "krb5-kdc krb5-admin-server krb5-user"

const kerberosConfig = `[libdefaults]
default_realm = EXAMPLE.TEST
rdns = false
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
qualify_shortname = ""
[kdcdefaults]
kdc_listen = 127.0.0.1:%[2]d
kdc_tcp_listen = 127.0.0.1:%[2]d
[realms]
EXAMPLE.TEST = {
  kdc = 127.0.0.1:%[2]d
  database_name = %[1]s/principals
  key_stash_file = %[1]s/stash
}
`

// StartKerberos makes a realm that sshd trusts, and returns the user's keytab. It gets the user no ticket.
func (c *Cluster) StartKerberos(ctx context.Context) (keytab string, err error) {
	if err := need(KerberosPackages, "kdb5_util", "kadmin.local", "krb5kdc", "kinit"); err != nil {
		return "", err
	}
	ports, err := freePorts(ctx, 1)
	if err != nil {
		return "", err
	}
	if err := c.write("krb5.conf", fmt.Sprintf(kerberosConfig, c.Folder, ports[0])); err != nil {
		return "", err
	}
	keytab = c.path("user.keytab")
	err = c.runAll(ctx,
		[]string{"kdb5_util", "create", "-s", "-P", "throwaway"},
		[]string{"kadmin.local", "addprinc", "-randkey", c.user},
		[]string{"kadmin.local", "addprinc", "-randkey", "host/127.0.0.1"},
		[]string{"kadmin.local", "ktadd", "-k", keytab, c.user},
		[]string{"kadmin.local", "ktadd", "-k", c.path("host.keytab"), "host/127.0.0.1"},
	)
	if err != nil {
		return "", err
	}
	if err := c.serve("krb5kdc", "-n"); err != nil {
		return "", err
	}
	return keytab, c.Await(ctx, "the KDC", func() bool {
		_, err := c.Run(ctx, "kinit", "-k", "-t", keytab, "-c", c.path("trial-tickets"), c.user)
		return err == nil
	})
}

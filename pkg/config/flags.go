package config

import (
	"errors"
	"strings"
)

// Flags are the command line of any EdgeX application service.
type Flags struct {
	Provider     string // -cp, such as consul.http://localhost:8500
	CommonConfig string // -cc, a file or URL; unused with a provider
	Dir          string // -cd
	Profile      string // -p, a folder in Dir
	File         string // -cf, a name in Dir or a URL
	ServiceKey   string // -sk
	RemoteHosts  string // -rsh: our host, EdgeX's host, the address to bind
	Overwrite    bool   // -o
	Registry     bool   // -r
	Dev          bool   // -d
}

// WithEnvironment applies the EDGEX_ variables. As in every EdgeX service they
// beat their flags, so that a Compose file can overrule an image's command.
func (f Flags) WithEnvironment(getenv func(string) string) Flags {
	for name, flag := range map[string]*string{
		"EDGEX_CONFIG_PROVIDER":      &f.Provider,
		"EDGEX_COMMON_CONFIG":        &f.CommonConfig,
		"EDGEX_CONFIG_DIR":           &f.Dir,
		"EDGEX_PROFILE":              &f.Profile,
		"EDGEX_CONFIG_FILE":          &f.File,
		"EDGEX_SERVICE_KEY":          &f.ServiceKey,
		"EDGEX_REMOTE_SERVICE_HOSTS": &f.RemoteHosts,
	} {
		if text := getenv(name); text != "" {
			*flag = text
		}
	}
	if text := getenv("EDGEX_USE_REGISTRY"); text != "" {
		f.Registry = text == "true"
	}
	if f.Provider == "none" {
		f.Provider = ""
	}
	f.ServiceKey = strings.Replace(f.ServiceKey, "<profile>", f.Profile, 1)
	return f
}

func (f Flags) validate() error {
	if f.RemoteHosts != "" && len(splitList(f.RemoteHosts)) != 3 {
		return errors.New("-rsh takes three hosts: this one, the one that runs EdgeX, and the address to bind")
	}
	return nil
}

// edgexHost is where -rsh or -d puts the rest of the stack, or "".
func (f Flags) edgexHost() string {
	switch {
	case f.RemoteHosts != "":
		return splitList(f.RemoteHosts)[1]
	case f.Dev:
		return "localhost"
	}
	return ""
}

// layer holds the hosts that -rsh and -d replace among the settings below.
func (f Flags) layer(below layer) layer {
	l := layer{}
	if host := f.edgexHost(); host != "" {
		for _, v := range below {
			if v.within("MessageBus", "Registry", "Clients") && strings.EqualFold(v.path[len(v.path)-1], "Host") {
				l.add(value{v.path, host, "the flag -rsh or -d"})
			}
		}
	}
	if hosts := splitList(f.RemoteHosts); hosts != nil {
		l.add(value{[]string{"Service", "Host"}, hosts[0], "the flag -rsh"})
		l.add(value{[]string{"Service", "ServerBindAddr"}, hosts[2], "the flag -rsh"})
	}
	return l
}

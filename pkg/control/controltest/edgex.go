// Package controltest stands in for core-command and a device service, as versions 3.1.1 and 4.0.2 behave.
package controltest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Every device has the same profile. These are its resources with their defaults, and its commands with their fields.
var (
	defaults = map[string]string{"setpoint": "200", "fan": "1", "mode": "1", "code": "0"}
	listed   = map[string][]string{"setpoint": {"setpoint"}, "settings": {"setpoint", "fan", "mode"}}
	hidden   = map[string][]string{"service": {"code", "mode"}} // and the resource code
)

// EdgeX has devices that behave according to the start of their names:
//
//   - "slow" takes a value, and answers only after Release or once the caller has left.
//   - "late" takes a value, and core-command's own time limit answers 503.
//   - "cut" takes a value, and the connection breaks.
//   - "faulty" reports an error, and "mute" a timeout.
//   - "locked" refuses.
//   - "bare" has no profile, so core-command 4 counts it but leaves it out of lists.
//
// It also answers core-metadata's route for the profile.
type EdgeX struct {
	URL string

	devices []string
	mu      sync.Mutex
	values  map[string]map[string]string
	sets    []string
	held    chan struct{}
}

// Start serves until the test ends.
func Start(t testing.TB, devices ...string) *EdgeX {
	e := &EdgeX{devices: devices, values: map[string]map[string]string{}, held: make(chan struct{})}
	for _, device := range devices {
		e.values[device] = maps.Clone(defaults)
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v3/device/all", e.list)
	mux.HandleFunc("GET /api/v3/device/name/{device}", e.known(describe))
	mux.HandleFunc("GET /api/v3/device/name/{device}/{command}", e.known(e.read))
	mux.HandleFunc("PUT /api/v3/device/name/{device}/{command}", e.known(e.set))
	mux.HandleFunc("GET /api/v3/deviceprofile/name/oven", profile)
	// These two are for tests that run in a browser.
	mux.HandleFunc("GET /sets", func(w http.ResponseWriter, _ *http.Request) {
		reply(w, http.StatusOK, object{"sets": e.Sets()})
	})
	mux.HandleFunc("POST /release", func(http.ResponseWriter, *http.Request) { e.Release() })
	server := httptest.NewServer(mux)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	e.URL = server.URL
	return e
}

// Numbered returns names such as slow-1, slow-2 and so on.
func Numbered(kind string, count int) (names []string) {
	for n := range count {
		names = append(names, fmt.Sprint(kind, "-", n+1))
	}
	return names
}

// Sets lists the calls that a device has taken, each as its name, a space and its setpoint afterwards.
func (e *EdgeX) Sets() []string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return append([]string{}, e.sets...)
}

// Release lets the slow devices answer the calls that they have taken so far.
func (e *EdgeX) Release() {
	e.mu.Lock()
	defer e.mu.Unlock()
	close(e.held)
	e.held = make(chan struct{})
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body object) {
	body["apiVersion"], body["statusCode"] = "v3", status
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the caller may have left
}

func refuse(w http.ResponseWriter, status int, message string) {
	reply(w, status, object{"message": fmt.Sprintf("request failed, status code: %d, err: %s", status, message)})
}

func (e *EdgeX) known(serve http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		device := r.PathValue("device")
		switch {
		case !slices.Contains(e.devices, device) || strings.HasPrefix(device, "bare"):
			refuse(w, http.StatusNotFound, "no device with name '"+device+"' found")
		case strings.HasPrefix(device, "locked") && r.PathValue("command") != "":
			refuse(w, http.StatusLocked, "device "+device+" locked")
		default:
			serve(w, r)
		}
	}
}

func commandsOf(device string) object {
	var commands []object
	for name, fields := range listed { // in no fixed order, as core-command's
		var parameters []object
		for _, field := range fields {
			parameters = append(parameters, object{"resourceName": field, "valueType": "Uint64"})
		}
		commands = append(commands, object{"name": name, "get": true, "set": true, "parameters": parameters})
	}
	return object{"deviceName": device, "profileName": "oven", "coreCommands": commands}
}

func describe(w http.ResponseWriter, r *http.Request) {
	reply(w, http.StatusOK, object{"deviceCoreCommand": commandsOf(r.PathValue("device"))})
}

func (e *EdgeX) list(w http.ResponseWriter, r *http.Request) {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	limit, _ := strconv.Atoi(r.FormValue("limit"))
	if offset > len(e.devices) {
		refuse(w, http.StatusRequestedRangeNotSatisfiable, "query objects bounds out of range")
		return
	}
	var page []object
	for _, device := range e.devices[offset:min(offset+limit, len(e.devices))] {
		if !strings.HasPrefix(device, "bare") {
			page = append(page, commandsOf(device))
		}
	}
	reply(w, http.StatusOK, object{"totalCount": len(e.devices), "deviceCoreCommands": page})
}

func profile(w http.ResponseWriter, _ *http.Request) {
	var resources, commands []object
	for name := range defaults {
		resources = append(resources, object{"name": name})
	}
	for name, fields := range hidden {
		var operations []object
		for _, field := range fields {
			operations = append(operations, object{"deviceResource": field})
		}
		commands = append(commands, object{"name": name, "isHidden": true, "resourceOperations": operations})
	}
	reply(w, http.StatusOK, object{"profile": object{"deviceResources": resources, "deviceCommands": commands}})
}

func fieldsOf(command string) []string {
	fields := slices.Concat(listed[command], hidden[command])
	if len(fields) == 0 {
		return []string{command}
	}
	return fields
}

func (e *EdgeX) read(w http.ResponseWriter, r *http.Request) {
	e.mu.Lock()
	defer e.mu.Unlock()
	var readings []object
	for _, field := range fieldsOf(r.PathValue("command")) {
		value := e.values[r.PathValue("device")][field]
		readings = append(readings, object{"resourceName": field, "valueType": "Uint64", "value": value})
	}
	reply(w, http.StatusOK, object{"event": object{"readings": readings}})
}

func (e *EdgeX) set(w http.ResponseWriter, r *http.Request) {
	device := r.PathValue("device")
	kind, _, _ := strings.Cut(device, "-")
	var given map[string]string
	if err := json.NewDecoder(r.Body).Decode(&given); err != nil {
		refuse(w, http.StatusBadRequest, "failed to create CommandValue")
		return
	}
	if kind == "faulty" {
		refuse(w, http.StatusInternalServerError, "error writing DeviceResource -> illegal data address")
		return
	}
	held := e.take(device, r.PathValue("command"), given)
	switch kind {
	case "late":
		http.Error(w, "request timeout", http.StatusServiceUnavailable)
		return
	case "mute":
		refuse(w, http.StatusInternalServerError, "error writing DeviceResource -> read tcp: i/o timeout")
		return
	case "cut":
		panic(http.ErrAbortHandler)
	case "slow":
		select {
		case <-held:
		case <-r.Context().Done():
		}
	}
	reply(w, http.StatusOK, object{})
}

// take fills the fields that are not given from the profile's defaults, as every device service does.
func (e *EdgeX) take(device, command string, given map[string]string) (held <-chan struct{}) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, field := range fieldsOf(command) {
		value, isGiven := given[field]
		if !isGiven {
			value = defaults[field]
		}
		e.values[device][field] = value
	}
	e.sets = append(e.sets, device+" "+e.values[device]["setpoint"])
	return e.held
}

package app

import "github.com/edgehistorian/app-historian/pkg/rule"

func (a *App) loadRules() (err error) {
	if a.rules, err = rule.New(a.store, a.query.Recent, a.log); err != nil {
		return err
	}
	return a.pipeline.UseRules(a.rules, a.store)
}

"""What each campaign kind shows, a module a kind, with templates in `kinds/<kind>/`.

- `form_context(db, spec, query)`: for `form.html`. `spec` is None in a new campaign.
- `page_context(db, campaign, spec)`: for `page.html`, which extends `campaigns/campaign.html`.
- `from_form(fields)`, if the form's fields are not shaped like the spec.
- `outcome.html` sets a `pick`'s prediction beside the `sample` that was made of it.
"""

# No settings are needed: this example calls no model.

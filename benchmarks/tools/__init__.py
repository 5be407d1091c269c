"""Other programs that talk to Tellwell: through the gateway, in their own formats, or through the bridge."""

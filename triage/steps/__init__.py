"""The steps that join the stages. The command line, the API and the flows all call these."""

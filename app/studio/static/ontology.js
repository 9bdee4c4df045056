export async function ontology() {}

export async function learning() {}
